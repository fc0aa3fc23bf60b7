"""Renders equations with KaTeX in one page of a headless Chromium, many to a call."""

import asyncio
from collections.abc import Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from typing import Any, TypeVar

from evallake.ingest.errors import UnavailableError
from evallake.warehouse.observations.parse.katex import (
    BROWSER_SETTING,
    KATEX_VERSION,
    PAGE,
    find_browser,
    katex_folder,
)

T = TypeVar("T")

_BATCH = 200
_BATCH_SECONDS = 1
# No name resolves, so not even the browser's own services reach the network.
_NO_NETWORK = "--host-resolver-rules=MAP * ~NOTFOUND"


class Browser:
    """A headless Chromium that renders equations. It starts when it is first needed."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        # Only Playwright's async calls can be timed out, and the caller's thread may have a loop already.
        self._thread, self._loop = ThreadPoolExecutor(1), asyncio.Runner()
        self._started = AsyncExitStack()
        self._page: Any = None

    def render(self, sources: Sequence[str]) -> Iterator[dict[str, str]]:
        """Yield renderings as JSON, batch by batch. An equation that hangs or crashes the page is left out."""
        done = suspects_end = 0
        while done < len(sources):
            batch = sources[done : done + (1 if done < suspects_end else _BATCH)]
            renderings = self._run(self._render(batch))
            if renderings:
                yield dict(zip(batch, renderings, strict=False))
            elif len(batch) > 1:
                suspects_end = done + len(batch)
                continue
            done += len(renderings) or 1

    def close(self) -> None:
        self._run(self._started.aclose())
        self._thread.submit(self._loop.close).result()
        self._thread.shutdown()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return self._thread.submit(self._loop.run, work).result()

    async def _render(self, batch: Sequence[str]) -> list[str]:
        self._page = self._page or await self._open_page()
        from playwright.async_api import Error

        call = self._page.evaluate("batch => renderFor(batch)", {"sources": batch, "seconds": _BATCH_SECONDS})
        try:
            return list(await asyncio.wait_for(call, self._seconds + _BATCH_SECONDS * (len(batch) > 1)))
        except (TimeoutError, Error):
            self._page = None
            await self._started.aclose()
            return []

    async def _open_page(self) -> Any:
        katex, program = katex_folder(), find_browser()
        from playwright.async_api import Error, async_playwright

        try:
            playwright = await self._started.enter_async_context(async_playwright())
            browser = await playwright.chromium.launch(executable_path=program, args=[_NO_NETWORK])
            self._started.push_async_callback(browser.close)
            page = await browser.new_page(viewport={"width": 800, "height": 400}, offline=True)
            await page.set_content(PAGE.read_text(encoding="utf-8"))
            # KaTeX's fonts are left out, as in the official scorer, so the host's serif font is measured.
            await page.add_style_tag(path=katex / "katex.min.css")
            await page.add_script_tag(path=katex / "katex.min.js")
            version = await page.evaluate("katex.version")
        except (Error, OSError) as error:
            raise UnavailableError(
                f"{program} could not be started to render equations ({str(error).splitlines()[0]}). "
                f"Repair it, or name another in {BROWSER_SETTING}."
            ) from None
        if version != KATEX_VERSION:
            raise UnavailableError(
                f'KaTeX is {version}, not {KATEX_VERSION}. Install the extra "math" again.'
            )
        return page
