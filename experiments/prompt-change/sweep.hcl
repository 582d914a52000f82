# A gate for pull requests that change prompt.md. README.md shows each way it can end.

variable "questions" { default = 80 }

variable "base_url" {
  description = "An OpenAI-compatible endpoint to use in place of the simulated model."
  type        = string
  default     = ""
}

model "simulated" {
  provider = "simulated"
  price    = { input = 1, output = 5 }

  simulation {
    accuracy = 0.6

    effect {
      match    = "(?i)double-check"
      accuracy = 0.39
    }
    rule {
      match = "part (P\\d+)"
      call "stock" {
        tool      = "count_stock"
        arguments = { part = "{{1}}" }
      }
      answer = "In stock: {{stock}}"
    }
  }
}

model "served" {
  provider = "openai"
  id       = "default"
  base_url = coalesce(var.base_url, "http://127.0.0.1:8080/v1")
  price    = { input = 1, output = 5 }
}

server "stock" {
  data = { for row in csvdecode(file("stock.csv")) : row.part => row.count }

  tool "count_stock" {
    description = "Counts the units of a part in the warehouse."
    parameters  = { part = "string" }
    expr        = "data[args.part] ?? fail('no such part')"
  }
}

agent "clerk" {
  model   = var.base_url == "" ? model.simulated : model.served
  system  = file("prompt.md")
  servers = [server.stock]
}

suite "stock" {
  dataset "stock.csv" {
    where  = "int(row.number) <= var.questions"
    id     = row.part
    prompt = "How many units of part ${row.part} are in stock?"
    check "number" { value = row.count }
  }
}

experiment "prompt-change" {
  agent       = agent.clerk
  suite       = suite.stock
  repetitions = 3

  gate "no_regression" { margin = 0.1 }
}
