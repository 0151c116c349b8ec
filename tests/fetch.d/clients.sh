# shellcheck shell=bash
# Package managers for Airlock's presets. Go, Gradle and pip are among the tools of airlock.sh.
conda_packages rust ruby conda
