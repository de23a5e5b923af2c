# shellcheck shell=bash
# Gets the model that scripts/run serves. Source setup.sh and llama_cpp.sh first.

models=${cache:?}/models
hub=${HF_ENDPOINT:-https://huggingface.co}

# download REPOSITORY FILE FOLDER
download() {
  [[ -f $3/$2 ]] && return
  say "Downloading $1: $2"
  curl --fail --location --progress-bar --connect-timeout 15 --continue-at - --create-dirs \
    --output "$3/$2.part" "$hub/$1/resolve/main/$2" && mv "$3/$2.part" "$3/$2"
}

# The smallest model that really thinks and calls tools: 640 MB, and quick on a CPU.
qwen3_model() {
  download Qwen/Qwen3-0.6B-GGUF Qwen3-0.6B-Q8_0.gguf "$models" && echo "$models/Qwen3-0.6B-Q8_0.gguf"
}

# smollm3_files FILE...: downloads them beside its configuration and tokenizer. Prints the folder.
smollm3_files() {
  local file
  for file in {,generation_,tokenizer_}config.json tokenizer.json chat_template.jinja "$@"; do
    download HuggingFaceTB/SmolLM3-3B "$file" "$models/SmolLM3-3B" || return
  done
  echo "$models/SmolLM3-3B"
}

# Prints the path of SmolLM3 at four bits a weight: 1.8 GB.
smollm3_model() {
  local model=$models/SmolLM3-3B.gguf unquantized=$models/SmolLM3-3B-BF16.gguf weights quantize
  if [[ ! -f $model ]]; then
    weights=$(smollm3_files model-0000{1,2}-of-00002.safetensors) || return
    quantize=$(llama_program llama-quantize) || return
    say "Converting SmolLM3. This needs 8 GB more of disk for a minute."
    python3 "${root:?}/scripts/models/convert_smollm.py" "$weights" "$unquantized" &&
      "$quantize" "$unquantized" "$model.part" Q4_0 &>"$models/quantize.log" && mv "$model.part" "$model"
    rm -f "$unquantized"
    [[ -f $model ]] || die "SmolLM3 could not be converted. Check the free space in $models, and quantize.log there."
    rm "$weights"/*.safetensors
  fi
  echo "$model"
}

test_model() {
  mkdir -p "$models"
  python3 "$root/scripts/models/make_reciter.py" "$models/reciter.gguf" || return
  say "No real model could be downloaded. Serving the reciter: a TEST MODEL that ignores the"
  say "question and recites numbered words. For a real one, set TAZUNA_MODEL to a GGUF file."
  echo "$models/reciter.gguf"
}

# Prints the path of the best model that can be had.
get_model() {
  if [[ -n ${TAZUNA_MODEL:-} ]]; then
    [[ -f $TAZUNA_MODEL ]] || die "TAZUNA_MODEL is not a file: $TAZUNA_MODEL"
    echo "$TAZUNA_MODEL"
  else
    qwen3_model && return
    say "Qwen3 could not be downloaded. Trying SmolLM3 3B, which also thinks: a 6 GB download."
    smollm3_model || test_model
  fi
}
