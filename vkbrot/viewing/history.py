"""The scenes that a session has been through, for undo and redo."""

from collections import deque

from vkbrot.scene.model import Scene

_MOST_STEPS = 200


class History:
    """The changes of one gesture, such as a drag, are one step."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.past: deque[Scene] = deque(maxlen=_MOST_STEPS)
        self.future: deque[Scene] = deque()
        self._gesture: str | None = None

    def start_of(self, gesture: str | None) -> Scene:
        """Returns the scene that a gesture's changes are made to, so rounding does not add up."""
        return self.past[-1] if self._goes_on(gesture) else self.scene

    def add(self, scene: Scene, gesture: str | None = None) -> None:
        if scene.given() == self.scene.given():
            return
        if not self._goes_on(gesture):
            self.past.append(self.scene)
        self.future.clear()
        self.scene, self._gesture = scene, gesture

    def undo(self) -> None:
        self._move(self.past, self.future)

    def redo(self) -> None:
        self._move(self.future, self.past)

    def _move(self, source: deque[Scene], target: deque[Scene]) -> None:
        if source:
            target.append(self.scene)
            self.scene, self._gesture = source.pop(), None

    def _goes_on(self, gesture: str | None) -> bool:
        return gesture is not None and gesture == self._gesture
