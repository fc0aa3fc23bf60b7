"""The official olmOCR-bench scorer, in the machine's Chromium: olmocr_scorer.py BENCH_DATA [--fill-cache]."""

import os
import shutil
import sys
from functools import cache, partialmethod

from playwright.sync_api import Browser, BrowserType, Page

chromium = shutil.which(os.environ.get("EVALLAKE_CHROMIUM") or "chromium")
BrowserType.launch = partialmethod(BrowserType.launch, executable_path=chromium)


def keep_pages_open():
    """The scorer loads a new page for each equation, so filling its cache would take hours. Never timed."""
    new_context = Browser.new_context

    @cache
    def lasting_context(browser):
        context = new_context(browser, viewport={"width": 800, "height": 400})
        context.new_page, context.close = cache(context.new_page), lambda: None
        return context

    def once_per_page(method):
        done = set()
        return lambda page, *args, **keywords: (
            page in done or done.add(page) or method(page, *args, **keywords)
        )

    Browser.new_context = lambda browser, **_: lasting_context(browser)
    for name in ("set_content", "add_style_tag", "add_script_tag", "wait_for_load_state"):
        setattr(Page, name, once_per_page(getattr(Page, name)))
    Page.close = Page.wait_for_selector = lambda *_, **__: None


if __name__ == "__main__":
    from olmocr.bench.benchmark import main

    if "--fill-cache" in sys.argv:
        keep_pages_open()
    # Our side is not asked for an interval either.
    sys.argv[1:] = ["--dir", sys.argv[1], "--bootstrap_samples", "1"]
    main()
