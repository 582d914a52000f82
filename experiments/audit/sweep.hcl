# What do some well-known servers add to every request?
#
#   sweep audit experiments/audit            # needs npx and uvx, and a sandbox
#   sweep audit experiments/audit --tester   # also sends the simulated tester
#
# None needs an account, and each needs the network only to be installed.

server "filesystem" {
  command = ["npx", "-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "/tmp"]
}

server "memory" {
  command = ["npx", "-y", "@modelcontextprotocol/server-memory@2026.8.31"]
}

server "everything" {
  command = ["npx", "-y", "@modelcontextprotocol/server-everything@2026.8.31"]
}

server "sequential-thinking" {
  command = ["npx", "-y", "@modelcontextprotocol/server-sequential-thinking@2026.8.31"]
}

# Its tools need a browser, which listing them does not.
server "playwright" {
  command = ["npx", "-y", "@playwright/mcp@0.0.86", "--headless"]
}

server "time" {
  command = ["uvx", "mcp-server-time@2026.10.19", "--local-timezone", "UTC"]
}

server "git" {
  command = ["uvx", "mcp-server-git@2026.10.19"]
}

# Only its price is used. To test with it, set ANTHROPIC_API_KEY and pass --agent tester.
model "haiku" {
  provider = "anthropic"
  id       = "claude-haiku-4-5"
}

agent "tester" {
  model = model.haiku
}

audit "well-known" {
  budget = 1.00
  servers = [
    server.filesystem, server.memory, server.everything, server.sequential-thinking,
    server.playwright, server.time, server.git,
  ]
}
