import asyncio
import json

from vkbrot.viewing.pages import Pages


def test_a_page_that_falls_behind_skips_to_the_newest_picture_and_still_hears_the_rest():
    async def listen():
        page, heard = (pages := Pages()).open(), []
        for number in range(9):
            pages.tell("picture", number=number)
            if number < 3:
                heard.append(await page.next_message())
        pages.tell("state", number="state")
        heard.append(await page.next_message())
        page.has_seen_a_picture()
        return [*heard, await page.next_message()]

    assert [json.loads(x)["number"] for x in asyncio.run(listen())] == [0, 1, 2, "state", 8]
