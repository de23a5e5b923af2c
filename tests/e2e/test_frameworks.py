"""Agent frameworks and evaluation harnesses with their defaults, through the gateway, to vLLM."""

import json
from pathlib import Path

import pytest
from clients import FRAMEWORKS, Sandbox, use_framework
from engines import program
from replies import recited_answer

PROFILES = {"editor": {"routes": ["chat", "completions"]}}
FINAL_RESULT = 6  # the scripted call of pydantic-ai's tool for structured output


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_it_streams_runs_a_tool_loop_and_gets_structured_output(name, recite, serve, tmp_path):
    r = recite("current-vllm")
    gateway = serve(r.tap.url)
    as_object = f"[[tool=1 call={FINAL_RESULT}]]" if name == "pydantic-ai" else "[[json=1]]"
    questions = [r.text, f"{r.text} [[tool=1]]", f"{r.text} {as_object}"]
    results = use_framework(name, tmp_path, gateway, questions, "[[tool=0]]")
    assert results == [recited_answer(4), recited_answer(4), {"q": "abc"}, ["abc"]]
    assert [(it["status"], len(it["legs"])) for it in gateway.rows(4)] == [("ok", 1)] * 4


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


@pytest.mark.parametrize(
    "task",
    [
        {"output_type": "multiple_choice", "doc_to_choice": "choices", "doc_to_target": "right"},
        {"output_type": "generate_until", "doc_to_target": "{{choices[right]}}"},
    ],
    ids=["echo-and-logprobs", "generation"],
)
def test_lm_eval_finishes_a_run(task, recite, serve, tmp_path):
    tap = recite("vllm").tap
    gateway = serve(tap.url, profiles=PROFILES)
    tokenizer = tap.engine.call("/v1/models", None)["data"][0]["root"]
    question = {"text": "[[answer=1]]<|im_start|>Answer", "choices": [" anaaa", " b"], "right": 0}
    data = {"data_files": {"test": write_lines(tmp_path / "data.jsonl", [question] * 3)}}
    task |= {"task": "tiny", "dataset_path": "json", "dataset_kwargs": data, "test_split": "test"}
    task |= {"doc_to_text": "text", "target_delimiter": ""}
    (tmp_path / "tiny.yaml").write_text(json.dumps(task))
    model = f"model=m,base_url={gateway.url}/v1/completions,tokenizer={tokenizer}"
    command = [Path(program("TAZUNA_FRAMEWORKS")) / "bin/lm_eval", "--model", "local-completions"]
    command += ["--model_args", model, "--batch_size", "2"]
    command += ["--tasks", "tiny", "--include_path", tmp_path, "--output_path", tmp_path / "out"]
    sandbox = Sandbox(tmp_path)
    sandbox.run(*command, OPENAI_API_KEY="editor-key", HF_HUB_OFFLINE="1")
    reports = list((tmp_path / "out").rglob("results*.json"))
    assert reports, sandbox.errors
    scores = json.loads(reports[0].read_text())["results"]["tiny"]
    assert scores.get("acc,none", scores.get("exact_match,none")) == 1


def test_guidellm_finishes_a_run(recite, serve, tmp_path):
    r = recite("current-vllm")
    gateway = serve(r.tap.url, engine={"pass_fields": ["ignore_eos"]})
    data = write_lines(tmp_path / "data.jsonl", [{"prompt": r.text, "output_tokens_count": 12}] * 4)
    command = [program("TAZUNA_CURRENT_VLLM"), "-m", "guidellm", "run"]
    command += ["--backend", f"kind=openai_http,target={gateway.url},api_key=editor-key"]
    command += ["--profile", "kind=synchronous", "--constraint", "kind=max_requests,count=4"]
    command += ["--data", f"kind=json_file,path={data}"]
    sandbox = Sandbox(tmp_path)
    printed = sandbox.run(*command, PYTHONPATH=program("TAZUNA_GUIDELLM"), HF_HUB_OFFLINE="1")
    assert (sandbox.home / "benchmarks.json").exists(), printed + sandbox.errors
    (run,) = json.loads((sandbox.home / "benchmarks.json").read_text())["benchmarks"]
    assert run["metrics"]["request_totals"]["successful"] == 4
    assert [row["legs"][-1]["end"] for row in gateway.rows(4)] == ["answer_limit"] * 4
