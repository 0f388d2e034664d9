"""The README's commands, the docs' Python and the examples, run as a reader would run them."""

import re
import shlex
import signal
import subprocess
import sys
import zipfile

import pytest
import tagvouch
from support import PATIENCE, PUMP, ROOT, started, until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
ADDRESS = re.compile(r"\b\w+://[^\s\"']+")
# `cargo xtask test` runs this file, and checks installing in environments of its own.
COVERED = re.compile(r"cargo xtask \w+|cargo install --path crates/cli|pip install \.")
# What shows that a command which runs until Ctrl-C is doing its job.
AT_WORK = re.compile(rf"{PUMP}|https?://(127\.0\.0\.1|localhost)")
ENDLESS = {"verify", "inventory", "serve", "console", "--web"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def assert_stays_on_this_machine(text):
    for address in ADDRESS.findall(text):
        assert re.match(r"\w+://(127\.0\.0\.1|localhost)\b", address), f"{address} is not ours"


def run(*arguments, folder):
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


SNIPPETS = [
    pytest.param(source, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, source in enumerate(blocks(page, "python"), 1)
    if re.search(r"(import|from) tagvouch", source) or page.name == "python.md"
]


@pytest.mark.parametrize("source", SNIPPETS)
def test_a_snippet_runs_and_prints_what_it_says(source, tmp_path):
    assert_stays_on_this_machine(source)
    (tmp_path / "test_snippet.py").write_text(source)
    runner = ["-m", "pytest", "-q"] if "def test_" in source else []
    output = run(sys.executable, *runner, "test_snippet.py", folder=tmp_path)
    assert output
    for printed in re.findall(r"print\(.*\)  # (.*)", source):
        assert printed in output.splitlines()


EXAMPLES = {
    "inventory.py": "10 tags",
    "verify_async.py": "counterfeit",
    "provision.py": "identified",
    "choose_scheme.py": "Choose ",
    "card_wallet.py": "counterfeit",
    "test_with_sllurp.py": "2 passed",
}


@pytest.mark.parametrize(
    "file", sorted((ROOT / "python/examples").glob("*.py")), ids=lambda f: f.stem
)
def test_an_example_runs(file, tmp_path):
    runner = ["-m", "pytest", "-q", "-p", "no:cacheprovider"] if "test_" in file.name else []
    assert EXAMPLES[file.name] in run(sys.executable, *runner, file, folder=tmp_path)


def write_workbook(path):
    """The least of a workbook that lists one tag."""
    schemas = "http://schemas.openxmlformats.org"
    relation = f"{schemas}/officeDocument/2006/relationships"

    def links(kind, target):
        link = f'<Relationship Id="a" Type="{relation}/{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{schemas}/package/2006/relationships">{link}</Relationships>'

    rows = "".join(
        f'<row><c t="inlineStr"><is><t>{text}</t></is></c></row>' for text in ("epc", PUMP)
    )
    sheets = f'<sheets><sheet name="Tags" sheetId="1" xmlns:r="{relation}" r:id="a"/></sheets>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", links("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", links("worksheet", "worksheets/sheet1.xml"))
        book.writestr("xl/workbook.xml", f"<workbook>{sheets}</workbook>")
        book.writestr(
            "xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
        )


def run_until_at_work(words, folder):
    log = folder / "output.txt"
    with log.open("w") as file, started(*words, cwd=folder, stdout=file, stderr=file) as process:
        until(lambda: process.poll() is not None or AT_WORK.search(log.read_text()))
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0 and AT_WORK.search(log.read_text()), log.read_text()


def test_the_readmes_commands(tmp_path):
    """In order, each reader's address replaced by that of a virtual one of the same kind."""
    write_workbook(tmp_path / "tags.xlsx")
    (tmp_path / "asn.csv").write_text("epc\n3066C4409047E140075BCD15\n")
    lines = re.findall(r"^\$ (.*)", "".join(blocks(ROOT / "README.md", "console")), re.M)
    assert len(lines) > 5
    for line in lines:
        line, readers = shlex.join(shlex.split(line, comments=True)), []
        if COVERED.fullmatch(line):
            continue

        def stand_in(address, readers=readers):
            site = tagvouch.Site() if address[1] == "llrps" else None
            readers.append(tagvouch.VirtualReader(listen=f"{address[1]}://127.0.0.1:0", site=site))
            return readers[-1].address

        line = re.sub(r"\b(llrps?)://[^\s']+", stand_in, line)
        words = shlex.split(line.replace("cargo run --", "tagvouch"))
        assert words[0] == "tagvouch", f"nothing tests `{line}`"
        assert_stays_on_this_machine(line)
        if words[1] in {"verify", "inventory", "tag", "reader"}:
            assert readers or "virtual:" in line, f"`{line}` has a bare host"
        if ENDLESS & set(words):
            run_until_at_work(words, tmp_path)
        else:
            run(*words, folder=tmp_path)
        for reader in readers:
            reader.close()
