def calls(folder):
    def test(pdf, name, kind, **keys):
        return {"pdf": pdf, "page": 1, "id": name, "type": kind, **keys}

    tests = [
        test("a.pdf", "found", "present", text="opened in spring"),
        test("a.pdf", "ordered", "order", before="spring", after="harbour"),
        test("a.pdf", "cell", "table", cell="40", top_heading="Tons"),
        test("a.pdf", "square", "math", math="x^2"),
        test("b.pdf", "scrap", "present", text="two words"),
        test("c.pdf", "crashed", "absent", text="Page 3"),
    ]
    pages = ["The harbour opened in spring. $x^2$\n| Port | Tons |\n| Aldby | 40 |", "\n", None]
    yield {"data": tests, "predictions": [{"prediction": page} for page in pages], "by": "pdf"}
    yield {
        "data": tests,
        "provider": lambda paths: [[pages[0]] for _ in paths],
        "scoring": {"math": "unsupported", "short_output": "official"},
    }
