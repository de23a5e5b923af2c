"""Prints what bench/early_exit_run.py recorded."""

import math
import random
import re
from collections.abc import Callable
from typing import Any

Row = dict[str, Any]
RESAMPLES = 2000


def result_of(turn: Row) -> str:
    """The number in the answer's last box, or else its last number."""
    text = re.sub(r"(?<=\d)(,|\{,\}|,\\!)(?=\d{3})|\.0+\b", "", turn["message"]["content"] or "")
    numbers = re.findall(r"boxed\{\D*?(-?\d+(?:\.\d+)?)", text)
    return str((numbers or re.findall(r"-?\d+(?:\.\d+)?", text) or [""])[-1])


def was_cut(row: Row) -> bool:
    return bool(row["cut"]) and row["cut"]["thought_end"] == "settled"


def thought_without(row: Row) -> float:
    return float(row["whole"]["thinking_tokens"])


def thought_with(row: Row) -> float:
    """With its trials. An audit's last one is left out, as a turn under `on` has none."""
    turn = row["cut"] if was_cut(row) else row["whole"]
    trials = sum(it["tokens"] for it in turn["legs"][:-1] if it["end"] == "trial")
    return float(turn["thinking_tokens"] + trials)


def tokens_without(row: Row) -> float:
    return float(row["whole"]["thinking_tokens"] + row["whole"]["answer_tokens"])


def tokens_with(row: Row) -> float:
    return thought_with(row) + float(row["cut" if was_cut(row) else "whole"]["answer_tokens"])


def seconds_without(row: Row) -> float:
    """Of the audit's legs, less its trials. What they read again after a pause is still in it."""
    return float(sum(it["took_ms"] for it in row["whole"]["legs"] if it["end"] != "trial")) / 1000


def seconds_with(row: Row) -> float:
    legs = row["whole"]["legs"]
    if not was_cut(row):
        legs = legs[:-1] if legs[-1]["end"] == "trial" else legs
        return float(legs[-1]["start_ms"] + legs[-1]["took_ms"] - legs[0]["start_ms"]) / 1000
    *replayed, answer = row["cut"]["legs"]
    last = legs[len(replayed) - 1]
    until_cut = last["start_ms"] + last["took_ms"] - legs[0]["start_ms"]
    return float(until_cut + answer["took_ms"]) / 1000


def saved(rows: list[Row], without: Callable[[Row], float], with_it: Callable[[Row], float]) -> str:
    def share(sample: list[Row]) -> float:
        return 100 * (1 - sum(map(with_it, sample)) / sum(map(without, sample)))

    dice = random.Random(1)
    shares = sorted(share(dice.choices(rows, k=len(rows))) for _ in range(RESAMPLES))
    low, high = shares[RESAMPLES // 40], shares[-RESAMPLES // 40]
    return f"{share(rows):.1f}% (95% interval {low:.1f} to {high:.1f})"


def upper_bound(events: int, tries: int) -> float:
    """The highest rate, in percent, that gives so few events one time in 20."""

    def chance(p: float) -> float:
        return sum(math.comb(tries, k) * p**k * (1 - p) ** (tries - k) for k in range(events + 1))

    return next((it for it in range(1000) if chance(it / 1000) < 0.05), 1000) / 10


def report(results: list[Row]) -> None:
    rows = [it for it in results if "whole" in it]
    for lang in ["all", *sorted({it["lang"] for it in rows})]:
        part = [it for it in rows if lang in ("all", it["lang"])]
        tried = sum(bool(it["whole"]["early_exit"]) for it in part)
        print(f"{lang}: {len(part)} problems, {tried} with trials, {sum(map(was_cut, part))} cut")
        print(f"  thought saved {saved(part, thought_without, thought_with)}")
        print(f"  tokens saved  {saved(part, tokens_without, tokens_with)}")
        timed = [it for it in part if not it.get("disturbed")]
        print(f"  time saved    {saved(timed, seconds_without, seconds_with)}, on {len(timed)}")

    for name in ("whole", "cut"):
        lengths = [it[name]["answer_tokens"] for it in rows if was_cut(it)]
        print(f"answer of a stopped turn, {name}: {sum(lengths) / max(len(lengths), 1):.0f} tokens")
    right = sum(result_of(it["whole"]) == it["answer"] for it in rows)
    changed = [it for it in rows if was_cut(it) and result_of(it["cut"]) != result_of(it["whole"])]
    harmed = sum(result_of(it["whole"]) == it["answer"] for it in changed)
    helped = sum(result_of(it["cut"]) == it["answer"] for it in changed)
    print(f"right: {right} whole, {right - harmed + helped} with early exit")
    print(f"harmed: {harmed}, so at most {upper_bound(harmed, len(rows))}% with 95% confidence")
    for it in changed:
        answers = f"{result_of(it['whole'])} -> {result_of(it['cut'])}, right is {it['answer']}"
        print(f"  changed ({it['lang']}): {answers}: {it['question'][:60]!r}")
    for it in (it for it in results if "alone" in it):
        trials = (it["alone"]["early_exit"] or {}).get("trials", 0)
        print(f"other prompt: {trials} trials, {it['alone']['thought_end']}: {it['question'][:50]}")
