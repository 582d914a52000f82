# A model on your own machine routes messages, and also rewrites its own prompt.
# The messages and their teams were written and labelled by a model.
#
#   Ollama:     sweep apply --var model=qwen3
#   llama.cpp:  sweep apply --var base_url=http://127.0.0.1:8080/v1

variable "base_url" { default = "http://127.0.0.1:11434/v1" }
variable "model" { default = "smollm2" }

model "local" {
  provider    = "openai"
  id          = var.model
  base_url    = var.base_url
  concurrency = 1

  # Nominal: nobody bills you.
  price = { input = 0.05, output = 0.20, cache_read = 0.05, cache_write = 0.05 }
}

agent "router" {
  model             = model.local
  system            = "Say which team should get the message: billing, shipping or account."
  temperature       = 0
  max_output_tokens = 12
}

suite "messages" {
  dataset "messages.csv" {
    id     = row.id
    prompt = row.message
    check "exact" { value = row.team }
  }
}

experiment "optimize-local" {
  agent  = agent.router
  suite  = suite.messages
  budget = 0.01

  optimize {
    proposer          = model.local
    max_candidates    = 4
    max_output_tokens = 150
    temperature       = 0.7
  }
}
