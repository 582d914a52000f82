# Judges, every kind of check, priced tools, a second generation, and trials that a budget put away.

model "m" {
  provider    = "simulated"
  price       = { input = 1, output = 5, cache_read = 0.1 }
  price_tiers = [{ above = 150, input = 2, output = 10 }]

  simulation {
    accuracy = 0.8
    rule {
      match = "part (\\d+)"
      call "stock" {
        tool      = "stock"
        arguments = { part = "{{1}}" }
      }
      answer = "{{stock}}"
    }
  }
}

model "judge" {
  provider = "simulated"
  id       = "judge"
  price    = { input = 0.01, output = 0.01 }
  simulation { fallback = "{\"reasoning\": \"Fine.\", \"verdict\": \"PASS\", \"score\": 0.75}" }
}

server "shop" {
  tool_prices = { stock = 0.01 }
  tool "stock" {
    parameters = { part = "integer" }
    expr       = "args.part * 3"
  }
}

agent "a" {
  model             = model.m
  servers           = [server.shop]
  max_output_tokens = 200
  stop_when         = "row.part == 'none'"
}

suite "s" {
  judge = model.judge

  dataset "parts.csv" {
    prompt = "Count part ${row.part}"
    check "exact" { value = row.count }
    check "contains" { value = row.count }
    check "number" { value = row.count }
  }
  check "regex" { pattern = "^\\d+$" }
  check "json_schema" { schema = { type = "integer" } }
  check "tool" { name = "shop/stock" }
  check "expr" { expr = "cost_usd < 1" }
  check "judge" {
    rubric = "Is a number."
    votes  = 3
  }
}

experiment "everything" {
  agent       = agent.a
  suite       = suite.s
  repetitions = 2
  budget      = 1

  matrix { temperature = [null, 0.5] }
  gate "g" { max_broken = 4 }
}
