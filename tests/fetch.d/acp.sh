# shellcheck shell=bash
# The Agent Client Protocol's own library, with which editors talk to an agent.
npm_packages @agentclientprotocol/sdk@1.9.0 zod@4.6.7
