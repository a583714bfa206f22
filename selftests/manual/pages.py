# SPDX-License-Identifier: GPL-2.0
"""Find the examples in the README, the guides and each subcommand's --help."""

import re
import shlex
import subprocess
from dataclasses import dataclass, field

from docutils import core, nodes

from harness import BUILD, SOURCE


@dataclass
class Command:
    text: str
    prompt: str = ""  # "$" for an ordinary user, "#" for root
    shown: list[str] = field(default_factory=list)  # the output that follows it


@dataclass
class Page:
    name: str
    text: str = ""
    commands: list[Command] = field(default_factory=list)
    code: list[tuple[str, str]] = field(default_factory=list)  # language and text
    quoted: list[str] = field(default_factory=list)  # what running text sets as code


def _unfinished(text):
    try:
        shlex.split(text, comments=True)
    except ValueError:
        return True
    return False


def _commands(block):
    """A block that starts with a prompt is a transcript. In any other, all lines are commands."""
    prompt = block[0] if block.startswith(("$ ", "# ")) else ""
    found = []
    for line in block.splitlines():
        if found and _unfinished(found[-1].text):
            found[-1].text += f"\n{line}"
        elif prompt and line.startswith(f"{prompt} "):
            found.append(Command(line[2:], prompt))
        elif prompt:
            found[-1].shown.append(line)
        elif line:
            found.append(Command(line))
    return found


def _readme():
    text = (SOURCE / "README.md").read_text(encoding="utf-8")
    assert "```" not in text, "README.md: only indented blocks are understood"
    page = Page("README.md", text,
                quoted=[" ".join(each.split()) for each in text.split("`")[1::2]])
    for block in re.findall(r"(?<=\n\n)(?: {4}.*\n+)+", text):
        page.commands += _commands(re.sub(r"(?m)^ {4}", "", block).rstrip())
    return page


def _guide(path):
    tree = core.publish_doctree(path.read_text(encoding="utf-8"), str(path),
                                settings_overrides={"halt_level": 2, "syntax_highlight": "none"})
    page = Page(str(path.relative_to(SOURCE / "Documentation")), tree.astext(),
                quoted=[" ".join(node.astext().split()) for node in tree.findall(nodes.literal)])
    for node in tree.findall(nodes.literal_block):
        if "code" in node["classes"]:
            page.code.append((node["classes"][1], node.astext()))
        elif "source" not in node:  # an included file is one of the examples that make builds
            page.commands += _commands(node.astext())
    return page


def help_text(*words):
    return subprocess.check_output([BUILD / "bin/pmuctl", *words, "--help"], text=True)


def subcommands():
    return re.findall(r"(?m)^  ([a-z]+)  ", help_text())


def _help(name):
    examples = re.findall(r"(?m)(?:^ +|Example: )((?:sudo )?pmuctl .*)", help_text(name))
    return Page(f"{name} --help", commands=[Command(text) for text in examples])


def read_all():
    guides = sorted(SOURCE.glob("Documentation/**/*.rst"))
    return [_readme(), *map(_guide, guides), *map(_help, subcommands())]
