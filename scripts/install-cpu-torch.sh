#!/bin/sh
# Installs PyTorch's CPU build with the Python that is named, ahead of DFI's other dependencies.
# On Linux the ordinary index has the CUDA build, which brings about 3 GB of libraries with it.
# If no CPU build can be had, this says so and succeeds, and the ordinary one is installed later.
set -eu
python=$1
index=${TORCH_CPU_INDEX:-https://download.pytorch.org/whl/cpu}
wanted="$(grep '^torch==' "$(dirname "$0")/../constraints.txt")+cpu"

[ "$(uname)" = Linux ] || exit 0  # elsewhere the ordinary build has no CUDA

# Without dependencies, so that only PyTorch itself can come from its index.
install() {
  "$python" -m pip install --quiet --no-deps --timeout 10 "$@" "$wanted" 2>/dev/null
}

install --retries 0 ||  # a mirror may have it
  install --retries 1 --index-url "$index" ||
  echo "PyTorch's CPU build could not be fetched from $index. Its CUDA build will be used."
