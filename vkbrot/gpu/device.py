"""An open device, and the pipelines that it builds."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from threading import Lock, RLock
from typing import Any, Self

from vkbrot.gpu.adapter import MAXIMAL_RECONVERGENCE, Adapter
from vkbrot.gpu.binding import attempting, vk
from vkbrot.gpu.spirv import Module
from vkbrot.parallel import THREADS

_PUSH_BYTES = 128
_UNIFORM_BLOCKS = 2
_POLL_SECONDS = 0.005
_KEPT_PIPELINES = 256
_MAXIMAL_RECONVERGENCE_FEATURES = 1000434000


class Owner:
    """Holds Vulkan objects, and destroys them in reverse order when it is closed."""

    def __init__(self) -> None:
        self._owned = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._owned.close()


class Pipeline:
    """A specialized kernel. It is built on another thread, and its first use waits for that."""

    def __init__(self, module: Module, workgroup_size: int, building: Future[Any]) -> None:
        self.module, self.workgroup_size, self._building = module, workgroup_size, building

    @property
    def handle(self) -> Any:
        return self._building.result()

    def wait_until_built(self, check_in: Callable[[], None] = lambda: None) -> None:
        """`check_in` may raise to end the wait. The building then goes on."""
        while not (self._building.done() or wait([self._building], _POLL_SECONDS).done):
            check_in()
        self._building.result()


class Device(Owner):
    """One compute queue, for any number of threads.

    Kernels take push constants and up to two uniform blocks, and reach all else by address.
    """

    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.adapter = adapter
        self.rewrites_for_metal = adapter.rewrites_for_metal  # Until the driver check fails.
        self.using_the_queue = Lock()
        self.live_objects = 0
        self._bookkeeping = RLock()
        self._recent_pipelines: OrderedDict[object, Pipeline] = OrderedDict()
        self._pipeline_finalizers: list[weakref.finalize[..., Pipeline]] = []
        self._builders = ThreadPoolExecutor(THREADS, "pipelines")
        with attempting(f"opening {adapter.name}"), ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._open()
            self._make_layouts()
            self._owned.callback(self._destroy_pipelines)
            on_failure.pop_all()

    def _open(self) -> None:
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.adapter.handle)
        self.family, self.timestamp_bits = next(
            (index, int(family.timestampValidBits))
            for index, family in enumerate(families)
            if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT
        )
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])
        features = vk.VkPhysicalDeviceFeatures(shaderFloat64=self.adapter.has_float64)
        v12 = vk.VkPhysicalDeviceVulkan12Features(bufferDeviceAddress=True)
        # The binding is older than this feature, so a struct with the same layout stands in.
        reconvergence = vk.VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR(
            sType=_MAXIMAL_RECONVERGENCE_FEATURES, pNext=v12, shaderSubgroupUniformControlFlow=True
        )
        wanted = {"VK_KHR_portability_subset", MAXIMAL_RECONVERGENCE}
        extensions = sorted(self.adapter.extensions & wanted)
        info = vk.VkDeviceCreateInfo(
            pNext=reconvergence if self.adapter.has_maximal_reconvergence else v12,
            pQueueCreateInfos=[queue],
            pEnabledFeatures=features,
            ppEnabledExtensionNames=extensions,
        )
        self.handle = vk.vkCreateDevice(self.adapter.handle, info, None)
        self._owned.callback(vk.vkDestroyDevice, self.handle, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, self.family, 0)
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.adapter.handle)
        types = [memory.memoryTypes[index] for index in range(memory.memoryTypeCount)]
        self.memory_flags = [int(kind.propertyFlags) for kind in types]

    def _make_layouts(self) -> None:
        stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
        binding = vk.VkDescriptorSetLayoutBinding(
            descriptorType=vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, descriptorCount=1, stageFlags=stage
        )
        set_info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=[binding])
        self.set_layout = self.create("DescriptorSetLayout", set_info, self._owned)
        push = vk.VkPushConstantRange(stageFlags=stage, size=_PUSH_BYTES)
        info = vk.VkPipelineLayoutCreateInfo(
            pSetLayouts=[self.set_layout] * _UNIFORM_BLOCKS, pPushConstantRanges=[push]
        )
        self.layout = self.create("PipelineLayout", info, self._owned)

    def create(self, kind: str, info: Any, owner: ExitStack) -> Any:
        handle = getattr(vk, f"vkCreate{kind}")(self.handle, info, None)
        return self.entrust(handle, getattr(vk, f"vkDestroy{kind}"), owner)

    def entrust(self, handle: Any, destroy: Callable[..., None], owner: ExitStack) -> Any:
        def release() -> None:
            destroy(self.handle, handle, None)
            with self._bookkeeping:
                self.live_objects -= 1

        with self._bookkeeping:
            self.live_objects += 1
        owner.callback(release)
        return handle

    def pipeline(self, module: Module, constants: Mapping[str, int]) -> Pipeline:
        """Starts to build a pipeline, unless a recent one will do. It lasts while it is held."""
        values = module.specialization(constants)
        key = module, tuple(values.items())
        with self._bookkeeping:
            if key not in self._recent_pipelines:
                owner = ExitStack()
                building = self._builders.submit(self._build, module, values, owner)
                pipeline = Pipeline(module, constants["WORKGROUP_SIZE"], building)
                self._recent_pipelines[key] = pipeline
                self._pipeline_finalizers.append(
                    weakref.finalize(pipeline, building.add_done_callback, lambda _: owner.close())
                )
            self._recent_pipelines.move_to_end(key)
            pipeline = self._recent_pipelines[key]
            if len(self._recent_pipelines) > _KEPT_PIPELINES:
                self._recent_pipelines.popitem(last=False)
                self._pipeline_finalizers = [x for x in self._pipeline_finalizers if x.alive]
        return pipeline

    def _destroy_pipelines(self) -> None:
        self._builders.shutdown(cancel_futures=True)
        for destroy in self._pipeline_finalizers:
            destroy()

    def _build(self, module: Module, values: dict[int, int], owner: ExitStack) -> Any:
        adapter = self.adapter
        code = module.code(
            adapter.rounds_to_even,
            adapter.keeps_infinities,
            reconverges=adapter.has_maximal_reconvergence,
        )
        data = vk.ffi.new("uint32_t[]", list(values.values()))
        entries = [
            vk.VkSpecializationMapEntry(constantID=number, offset=4 * index, size=4)
            for index, number in enumerate(values)
        ]
        constants = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=4 * len(data), pData=data)
        with attempting("building a kernel"), ExitStack() as scratch:
            shader_info = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
            stage = vk.VkPipelineShaderStageCreateInfo(
                stage=vk.VK_SHADER_STAGE_COMPUTE_BIT,
                module=self.create("ShaderModule", shader_info, scratch),
                pName="main",
                pSpecializationInfo=constants,
            )
            info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
            handle = vk.vkCreateComputePipelines(self.handle, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        return self.entrust(handle, vk.vkDestroyPipeline, owner)
