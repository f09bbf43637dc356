# Paths are relative to the folder that scripts/cross-build.sh lays out.
name: edgecep
arch: ${DEB_ARCH}
version: ${DEB_VERSION}
version_schema: none
section: net
maintainer: edgecep
description: |-
  alerts from patterns in MQTT sensor readings
  A small agent for sensor gateways. It matches sequences, alarms, silences and
  windows in event time, and keeps its state across power cuts.
depends: [passwd, procps]
recommends: [ca-certificates]
suggests: [mosquitto]

contents:
  - src: edgecep
    dst: /usr/bin/edgecep
  - src: edgecep.toml
    dst: /etc/edgecep/edgecep.toml
    type: config|noreplace
  - src: edgecep.env
    dst: /etc/default/edgecep
    type: config|noreplace
    file_info: {mode: 0600}
  - src: edgecep.service
    dst: /lib/systemd/system/edgecep.service
  - src: README.md
    dst: /usr/share/doc/edgecep/README.md
  - src: THIRD-PARTY-NOTICES
    dst: /usr/share/doc/edgecep/copyright
  - src: docs
    dst: /usr/share/doc/edgecep/docs
    type: tree
  - src: configs
    dst: /usr/share/doc/edgecep/configs
    type: tree

scripts:
  postinstall: debian/postinst
  preremove: debian/prerm
  postremove: debian/postrm
