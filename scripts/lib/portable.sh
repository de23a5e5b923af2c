# shellcheck shell=bash
# The portable archive: what `cmake --install` copies, with the loader and the libraries of this
# machine, and packaging/launcher in the place of bin/tazuna.

# libraries_of PROGRAM: prints the path of each shared library that it may load, less the loader.
libraries_of() {
  local libc
  ldd "$1" | awk '$2 == "=>" { print $3 }'
  # The host's name services may ask for these parts of glibc, which must match the bundled one.
  libc=$(ldd "$1" | awk '$1 == "libc.so.6" { print $3 }')
  printf '%s\n' "${libc%/*}"/{libdl.so.2,libnss_compat.so.2,libpthread.so.0,librt.so.1}
}

loader_of() { ldd "$1" | awk '$1 ~ /^\// { print $1 }'; }

# packages_of FILE...: prints the Debian packages that installed them.
packages_of() {
  # dpkg knows some libraries under /lib and others under /usr/lib, which are one folder.
  realpath "$@" | sed 's|^/usr/|*/|' | xargs dpkg-query --search | cut -d: -f1 | sort -u
}

# copy_licences FOLDER FILE...: copies the licences of those files, and lists their sources.
copy_licences() {
  local folder=$1 packages package
  packages=$(packages_of "${@:2}")
  mkdir -p "$folder"
  for package in $packages; do cp "/usr/share/doc/$package/copyright" "$folder/$package"; done
  # Debian's copyright files refer to this folder for the full texts.
  cp -rL /usr/share/common-licenses "$folder"
  {
    echo "Unchanged code from these packages of $(sed -n 's/^PRETTY_NAME=//p' /etc/os-release)."
    echo "There, 'apt-get source SOURCE=VERSION' fetches the source of each."
    echo
    # shellcheck disable=SC2086  # a word for each package
    dpkg-query --show --showformat '${Package;-32} ${source:Package}=${source:Version}\n' $packages
  } >"$folder/SOURCES"
}

# portable_archive BUILD_FOLDER OUTPUT_FOLDER
portable_archive() (
  have dpkg-query || die "Build the archive on Debian: it takes the licences from dpkg."
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  top=$stage/tazuna
  cmake --install "$1" --prefix "$top" --strip >/dev/null

  program=$top/libexec/tazuna
  install -D "$top/bin/tazuna" "$program"
  install "${root:?}/packaging/launcher" "$top/bin/tazuna"

  mapfile -t libraries < <(libraries_of "$program")
  loader=$(loader_of "$program")
  install -D --mode=644 --target-directory="$top/lib/tazuna" "${libraries[@]}"
  # The kernel names a process after the file that it ran, and `pgrep tazuna` should find ours.
  install "$loader" "$top/lib/tazuna/tazuna"

  compiled_in=(/usr/include/{boost/version.hpp,CLI/CLI.hpp,protozero/version.hpp}
    "$(sed -n 's/^CHART_JS:FILEPATH=//p' "$1/CMakeCache.txt")")
  copy_licences "$top/share/doc/tazuna/licences" "$loader" "${libraries[@]}" "${compiled_in[@]}"

  version=$("$top/bin/tazuna" --version)
  archive=$2/tazuna-${version##* }-linux-$(uname -m).tar.gz
  mkdir -p "$2"
  tar --create --gzip --file="$archive" --owner=root:0 --group=root:0 --directory="$stage" tazuna
  say "Made $archive"
)

# bare_debian RELEASE: prints the folder of a minimal Debian, for the tests to run the archive in.
bare_debian() {
  local folder=${cache:?}/debian-$1
  if [[ ! -d $folder ]]; then
    ((EUID == 0)) || die "Only root can make a bare Debian."
    need_packages debootstrap
    say "Installing a bare Debian $1 into $folder"
    mkdir -p "$cache" && rm -rf --one-file-system "$folder.part" &&
      unshare --mount debootstrap --variant=minbase "$1" "$folder.part" >&2 &&
      mv "$folder.part" "$folder" || return
  fi
  echo "$folder"
}
