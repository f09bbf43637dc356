// Package test holds the tests that span packages. Those that run the real binary against Mosquitto need the build tag e2e.
package test
