"""Writes the results of test_families.py as a Markdown table."""

from families import FAMILIES

ENGINES = ("llama.cpp", "vLLM")


def family_table(reports):
    ran, failed = set(), {}
    for report in reports:
        result = dict(getattr(report, "user_properties", ())).get("family")
        if result and report.when == "call":
            name, engine, check = result
            ran.add((name, engine))
            if not report.passed:
                failed.setdefault((name, engine), []).append(check.replace("_", " "))

    def cell(key):
        if key not in ran:
            return "not run"
        return "fails: " + ", ".join(failed[key]) if key in failed else "passes"

    lines = [
        f"| Family | {' | '.join(ENGINES)} | vLLM's reasoning and tool parsers |",
        "|---" * 4 + "|",
    ]
    for name, family in FAMILIES.items():
        reasoning, tools = family.parsers
        parsers = (
            f"{f'`{reasoning}`' if reasoning else 'none'}, {f'`{tools}`' if tools else 'ours'}"
        )
        lines.append(f"| {name} | {' | '.join(cell((name, it)) for it in ENGINES)} | {parsers} |")
    totals = (sum(cell((name, it)) == "passes" for name in FAMILIES) for it in ENGINES)
    lines.append(f"| **Of {len(FAMILIES)}** | {' | '.join(f'**{it}**' for it in totals)} | |")
    return "\n".join(lines)
