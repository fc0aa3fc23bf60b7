"""Small CoNLL-U files for the tests of the token tasks."""


def conllu(*sentences):
    """Each sentence is a list of (id, form, upos, head, deprel), or of (id, form) for a multiword token."""
    lines = []
    for sentence in sentences:
        for number, form, *rest in sentence:
            upos, head, deprel = rest or "___"
            lines.append(f"{number}\t{form}\t_\t{upos}\t_\t_\t{head}\t{deprel}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def split_and_unsplit(folder):
    """The gold has `do` as de + o, and the system leaves it whole."""
    gold, system = folder / "gold.conllu", folder / "system.conllu"
    words = [(1, "de", "ADP", 3, "case"), (2, "o", "DET", 3, "det"), (3, "mar", "NOUN", 0, "root")]
    gold.write_text("# text = do mar\n" + conllu([("1-2", "do"), *words]))
    system.write_text(conllu([(1, "do", "ADP", 2, "case"), (2, "mar", "NOUN", 0, "root")]))
    return gold, system
