#!/usr/bin/env python3
"""Joins the page's files into the C++ source that defines page_text.hpp.

Usage: embed.py OUT.cpp PAGE.html STYLE.css MODULE.js...
"""
import base64
import hashlib
import re
import sys
from pathlib import Path


def joined_script(modules: list[str]) -> str:
    """A page in one file cannot import, so the modules share one scope, in the order given."""
    script = "\n".join(modules)
    script = re.sub(r"^import [^;]*;\n", "", script, flags=re.MULTILINE)
    return re.sub(r"^export ", "", script, flags=re.MULTILINE)


def main() -> None:
    page, style, *modules = (Path(name).read_text("utf-8") for name in sys.argv[2:])
    script = joined_script(modules)
    # The page's security policy lets only the script with this hash run.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = page.replace("@HASH@", digest).replace("@STYLE@", style).replace("@SCRIPT@", script)
    before, after = page.split("@DATA@")
    Path(sys.argv[1]).write_text(
        '#include "formats/html/page_text.hpp"\n'
        f'const std::string_view callsift::kPageBeforeData = R"page({before})page";\n'
        f'const std::string_view callsift::kPageAfterData = R"page({after})page";\n', "utf-8")


if __name__ == "__main__":
    main()
