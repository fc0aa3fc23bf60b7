"""Record a dataset's commit or digest, and the licences you verified, in evallake.toml."""

import argparse

from evallake.cli.shared import add_repeated

_KEYS = {
    "repo": ("OWNER/NAME", "its repository on the Hugging Face hub"),
    "revision": ("REV", "the branch, tag or commit to pin (default: its present pin, else main)"),
    "path": ("FOLDER", "its folder, for a local dataset"),
    "corpus_licence": ("LICENCE", "the licence of the data, such as CC-BY-4.0"),
    "toolkit_licence": ("LICENCE", "the licence of the code that comes with it"),
    "licence_source": ("WHERE", "where you verified the licences; the results page shows it"),
    "credit": ("TEXT", "who made it"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        help="a dataset, or OWNER/NAME[@REV] (default: those in evallake.toml that lack a pin)",
    )
    for key, (metavar, help) in _KEYS.items():
        flag = "--" + key.replace("_", "-")
        parser.add_argument(
            *dict.fromkeys((flag, flag.replace("licence", "license"))), metavar=metavar, help=help
        )
    add_repeated(parser, "--file", "FILE", "one of its files, or a pattern with *")
    parser.add_argument(
        "--accept-non-commercial", action="store_true", help="allows a dataset with such a licence"
    )


def execute(args: argparse.Namespace) -> None:
    from evallake.warehouse.suites.config import config_path
    from evallake.warehouse.suites.pinning import pin

    keys = {key: getattr(args, key) for key in _KEYS}
    pins = pin(args.name, files=args.file, accept_non_commercial=args.accept_non_commercial, **keys)
    for name, found in pins.items():
        print(f"{name} is pinned to {found} in {config_path()}")
    if not pins:
        print(f"No dataset in {config_path()} lacks a pin. To pin one again, name it.")
