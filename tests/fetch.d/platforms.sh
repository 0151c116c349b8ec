# shellcheck shell=bash
# zig compiles for macOS and for the other architecture, and pwsh runs the PowerShell module.
conda_packages zig powershell
