# Have a model rewrite the prompt and a tool's description, and test the best on held-out questions.
#
# Both models below are simulated: two of the proposer's ideas are declared to help, and one to harm.
# For a real search, name real models in their place.

agent "clerk" {
  model   = model.small
  system  = file("prompt.md")
  servers = [server.stock]
}

suite "stock" {
  dataset "stock.csv" {
    id     = row.part
    prompt = "How many units of part ${row.part} are in stock?"
    check "number" { value = row.count }
  }
}

experiment "optimize" {
  agent  = agent.clerk
  suite  = suite.stock
  budget = 1

  optimize {
    proposer = model.large
    rewrite  = ["system", "tool_descriptions"]
  }
}

server "stock" {
  data = { for row in csvdecode(file("stock.csv")) : row.part => row.count }

  tool "count_stock" {
    description = "Stock."
    parameters  = { part = "string" }
    expr        = "data[args.part] ?? fail('no such part')"
  }
}

model "small" {
  provider = "simulated"
  price    = { input = 1, output = 5 }

  simulation {
    accuracy = 0.5

    effect {
      match    = "Copy the number"
      accuracy = 0.22
    }
    effect {
      match    = "units on the shelf"
      accuracy = 0.22
    }
    effect {
      match    = "from memory"
      accuracy = -0.3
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

# The first rule that matches the proposer's request is its reply.
model "large" {
  provider = "simulated"
  price    = { input = 3, output = 15 }

  simulation {
    accuracy = 1

    rule {
      match = "\"field\":\"system\",\"current\":\"([^\"]*Copy the number[^\"]*)\""
      answer = jsonencode({
        reasoning = "Looking parts up may be what goes wrong."
        text      = "{{1}}Answer from memory where you can."
      })
    }
    rule {
      match = "\"field\":\"system\",\"current\":\"([^\"]*)\""
      answer = jsonencode({
        reasoning = "The tool gave the right count, and the answer had another."
        text      = "{{1}}Copy the number that the tool returns, digit for digit."
      })
    }
    rule {
      match = "\"field\":\"tool_descriptions.stock/count_stock\""
      answer = jsonencode({
        reasoning = "The description does not say what the result means."
        text      = "Returns one number: the units on the shelf for a part."
      })
    }
    rule {
      match = "\"field\""
      answer = jsonencode({
        reasoning = "The parameter has no description."
        text      = "The part's code: the letter P and three digits."
      })
    }
  }
}
