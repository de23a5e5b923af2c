"""The alert rules, run by Prometheus's own promtool."""

import json
import os
import re
import subprocess

import pytest
import yaml
from processes import ROOT

RULES = ROOT / "packaging/alerts.yaml"
OK, FAILED = (f'tazuna_outcomes_total{{status="{it}"}}' for it in ("ok", "failed"))
CASES = [
    ("TazunaDown", {'up{job="tazuna"}': "0x15"}),
    ("TazunaEngineDown", {"tazuna_engine_up": "0x15", "tazuna_engine_drained": "0x15"}),
    (None, {"tazuna_engine_up": "0x15", "tazuna_engine_drained": "1x15"}),
    ("TazunaQueueLong", {'tazuna_queue_depth{priority="interactive"}': "11x15"}),
    (None, {'tazuna_queue_depth{priority="batch"}': "500x15"}),
    ("TazunaStoreFailing", {"tazuna_store_failing": "1x15"}),
    ("TazunaStoreLostWrites", {"tazuna_store_dropped_writes_total": "0x10 5x5"}),
    ("TazunaErrorsRising", {OK: "0+10x15", FAILED: "0+1x15"}),
    (None, {OK: "0+100x15", FAILED: "0+1x15"}),
    (None, {OK: "0x15", FAILED: "0x10 1x5"}),
]


def promtool(*arguments):
    if not (program := os.environ.get("TAZUNA_PROMTOOL")):
        pytest.skip("TAZUNA_PROMTOOL is not set; see scripts/test")
    result = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_fires_for_its_trouble_and_for_nothing_else(tmp_path):
    def case(alert, series):
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": it} for name, it in series.items()],
            "promql_expr_test": [{"expr": query, "eval_time": "15m", "exp_samples": firing}],
        }

    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    assert {it["alert"] for it in rules} == {alert for alert, _ in CASES if alert}
    tests = {"rule_files": [str(RULES)], "tests": [case(*it) for it in CASES]}
    (tmp_path / "tests.json").write_text(json.dumps(tests))
    promtool("check", "rules", RULES)
    promtool("test", "rules", tmp_path / "tests.json")


def test_a_fresh_gateway_has_every_series_that_they_read(fake, serve):
    metrics = serve(fake.url).admin("/metrics").text
    assert set(re.findall(r"tazuna_\w+", RULES.read_text())) <= set(
        re.findall(r"^\w+", metrics, re.M)
    )
    assert f"{FAILED} 0" in metrics.splitlines()
