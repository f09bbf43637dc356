#!/usr/bin/env bash
# Builds static binaries, archives, Debian packages and their checksums.
#
#   scripts/cross-build.sh [TARGET...]   armv6 armv7 arm64 amd64 mipsle; all by default
#
# VERSION overrides the version taken from git, and DIST the output folder, dist/.
set -euo pipefail

readonly nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
readonly max_bytes=13000000

fail() {
	echo "cross-build: $*" >&2
	exit 1
}

# Without a tag, the commit's time makes a later build a later version to dpkg.
git_version() {
	local tag
	if tag=$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null); then
		echo "${tag#v}"
	else
		TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=0.0.0+%cd.%h 2>/dev/null || echo 0.0.0
	fi
}

# describe TARGET sets go_env, and deb_arch if the target has a package. Raspberry Pi OS calls ARMv6 armhf.
describe() {
	case $1 in
	armv6) go_env=(GOARCH=arm GOARM=6) deb_arch=armhf ;;
	armv7) go_env=(GOARCH=arm GOARM=7) deb_arch= ;;
	arm64) go_env=(GOARCH=arm64) deb_arch=arm64 ;;
	amd64) go_env=(GOARCH=amd64 GOAMD64=v1) deb_arch=amd64 ;;
	mipsle) go_env=(GOARCH=mipsle GOMIPS=softfloat) deb_arch= ;;
	*) fail "unknown target '$1'; the targets are ${all_targets[*]}" ;;
	esac
}

go_for_target() { env CGO_ENABLED=0 GOOS=linux "${go_env[@]}" go "$@"; }

build() {
	local binary=$dist/edgecep-linux-$1 bytes
	# HTTP/2 needs TLS, which the status listener does not offer.
	go_for_target build -trimpath -buildvcs=false -tags nethttpomithttp2 -ldflags "-s -w -X main.version=$version" -o "$binary" ./cmd/edgecep
	bytes=$(($(wc -c <"$binary")))
	printf '%-22s %9d bytes\n' "${binary##*/}" "$bytes"
	[[ $1 == mipsle || $bytes -le $max_bytes ]] || fail "$binary is over the limit of $max_bytes bytes"
}

# notices_of NAME FOLDER prints a dependency's licence files.
notices_of() {
	local files file
	files=$(find "$2/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name 'e[dp]l-v*' \) | sort)
	[[ $files ]] || fail "found no licence for $1 in $2"
	while read -r file; do
		printf '\n======== %s: %s ========\n\n' "$1" "${file##*/}"
		cat "$file"
	done <<<"$files"
}

notices() {
	local name folder
	echo "edgecep is built with the following software."
	folder=$(go env GOROOT)
	if [[ -f $folder/LICENSE ]]; then
		notices_of Go "$folder"
	else # Distributions move Go's own file; golang.org/x has the same text.
		notices_of Go "$(go list -m -f '{{.Dir}}' golang.org/x/sys)"
	fi
	go_for_target list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/edgecep |
		sort -u | while read -r name folder; do notices_of "$name" "$folder"; done
}

# pack TARGET lays out one folder, which is both the archive and what the package is made from.
pack() {
	local name=edgecep-$version-linux-$1
	local stage=$work/$name
	mkdir "$stage"
	cp "$dist/edgecep-linux-$1" "$stage/edgecep"
	cp -R README.md configs docs packaging/edgecep.{service,env,openwrt} "$stage"
	sed 's|^path = "edgecep.db"|path = "/var/lib/edgecep/edgecep.db"|' configs/edgecep.toml >"$stage/edgecep.toml"
	grep -q '^path = "/var/lib/edgecep/' "$stage/edgecep.toml" || fail 'configs/edgecep.toml has no line path = "edgecep.db"'
	notices >"$stage/THIRD-PARTY-NOTICES"
	chmod -R u=rwX,go=rX "$stage"
	tar -czf "$dist/$name.tar.gz" -C "$work" "$name"

	[[ $deb_arch ]] || return 0
	[[ -x $work/nfpm ]] || GOBIN=$work CGO_ENABLED=0 GOOS='' GOARCH='' go install "$nfpm"
	cp -R packaging/debian "$stage"
	(cd "$stage" && DEB_ARCH=$deb_arch DEB_VERSION=$version \
		"$work/nfpm" package --packager deb --config debian/nfpm.yaml --target "$dist/edgecep_${version}_$deb_arch.deb")
}

write_checksums() {
	local sum=(sha256sum)
	command -v sha256sum >/dev/null || sum=(shasum -a 256)
	(cd "$dist" && "${sum[@]}" edgecep[-_]* >SHA256SUMS)
}

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
cd "$root"

all_targets=(armv6 armv7 arm64 amd64 mipsle)
[[ $# -gt 0 ]] || set -- "${all_targets[@]}"
for target; do describe "$target"; done
version=${VERSION:-$(git_version)}
version=${version#v}
[[ $version =~ ^[0-9][0-9A-Za-z.+~-]*$ ]] || fail "the version '$version' must start with a digit and hold only letters, digits and . + ~ -"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -f "$dist"/edgecep-linux-* "$dist"/edgecep-*-linux-*.tar.gz "$dist"/edgecep_*.deb "$dist/SHA256SUMS"

for target; do
	describe "$target"
	build "$target"
done
write_checksums # The binaries are of use even if nfpm cannot be fetched.
for target; do
	describe "$target"
	pack "$target"
done
write_checksums
echo "edgecep $version is in $dist"
