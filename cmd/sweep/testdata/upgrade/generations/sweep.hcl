# The store has one apply, and then another with --fresh.

model "m" {
  provider = "simulated"
  price    = { input = 1, output = 5 }

  simulation {
    accuracy = 0.7
    latency  = "1ms"
    rule {
      match = "part (\\d+)"
      call "first" {
        tool      = "stock"
        arguments = { part = "{{1}}" }
      }
      call "second" {
        tool      = "stock"
        arguments = { part = "{{first}}" }
      }
      answer = "{{second}}"
    }
  }
}

server "shop" {
  tool_prices = { stock = 0.01 }
  tool "stock" {
    parameters = { part = "integer" }
    expr       = "args.part * 3"
  }
}

agent "a" {
  model   = model.m
  servers = [server.shop]
}

suite "s" {
  dataset "parts.csv" {
    prompt = "Count part ${row.part}"
    check "exact" { value = row.count }
  }
}

experiment "e" {
  agent = agent.a
  suite = suite.s

  matrix { system = ["Be brief.", "Be careful."] }
}
