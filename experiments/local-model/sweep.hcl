# A real model on your own machine answers from files, through the official filesystem server.
# Does a more exact prompt help, and what do the tools that it does not need cost?
#
#   Ollama:     sweep apply --var model=qwen3
#   llama.cpp:  sweep apply --var base_url=http://127.0.0.1:8080/v1

variable "base_url" { default = "http://127.0.0.1:11434/v1" }
variable "model" { default = "smollm2" }

variable "server_command" {
  type    = list(string)
  default = ["npx", "-y", "@modelcontextprotocol/server-filesystem"]
}

# Room for a call or a sentence. A model that thinks aloud needs a few thousand.
variable "max_output_tokens" { default = 80 }

model "local" {
  provider    = "openai"
  id          = var.model
  base_url    = var.base_url
  concurrency = 1 # so that no duration includes a wait in the server's queue

  # Nominal: nobody bills you. Cached tokens cost the same, so that cost does not depend on the order of trials.
  price = { input = 0.05, output = 0.20, cache_read = 0.05, cache_write = 0.05 }
}

server "files" {
  command = concat(var.server_command, ["data"])
  watch   = ["data/**"]
}

agent "shop" {
  model             = model.local
  system            = file("prompts/brief.md")
  servers           = [server.files]
  allow_tools       = ["files/read_text_file"]
  temperature       = 0
  max_iterations    = 3
  max_output_tokens = var.max_output_tokens
}

suite "products" {
  dataset "questions.csv" {
    id     = row.id
    prompt = row.question
    check "regex" { pattern = "\\b${row.answer}\\b" }
  }

  # Small models like to repeat the whole file, which holds every answer.
  check "regex" {
    name    = "one_line"
    pattern = "\\n\\S"
    negate  = true
  }
}

experiment "local-model" {
  agent = agent.shop
  suite = suite.products

  matrix {
    system = { brief = file("prompts/brief.md"), guided = file("prompts/guided.md") }
    allow_tools = {
      read   = ["files/read_text_file"]
      browse = ["files/read_text_file", "files/list_directory", "files/search_files", "files/get_file_info"]
    }
  }

  goal { within = 0.05 }
}
