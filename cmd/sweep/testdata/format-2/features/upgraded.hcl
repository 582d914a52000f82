# The experiment of upgrade/grades, whose store of format 1 this one began as. Its row changed afterwards.

model "m" {
  provider = "simulated"
  price    = { input = 0, output = 0 }

  simulation {
    rule {
      match  = "^say (.*)"
      answer = "{{1}}"
    }
    rule {
      match = "^shop"
      call "a" { tool = "stock" }
      call "b" { tool = "stock" }
      call "c" { tool = "stock" }
      answer = "done"
    }
  }
}

model "judge" {
  provider = "simulated"
  id       = "judge"
  price    = { input = 1, output = 1 }

  simulation {
    fallback = "{\"verdict\": \"PASS\"}"
    rule {
      match  = "(?s)assistant.*refund|Bergen"
      answer = "{\"verdict\": \"FAIL\"}"
    }
  }
}

server "shop" {
  tool_prices = { stock = 0.1 }
  tool "stock" { expr = "1" }
}

agent "a" {
  model   = model.m
  servers = [server.shop]
}

suite "s" {
  judge = model.judge

  question "right" {
    prompt = "say 18"
    check "number" { value = 18 }
    check "judge" { rubric = "Is short." }
  }
  question "latex" {
    prompt = "say \\boxed{7{,}250}"
    check "number" { value = 7250 }
  }
  question "cost" {
    prompt = "shop"
    check "expr" { expr = "cost_usd <= 0.3" }
  }
  question "reasoning" {
    prompt = "say <thinking>Bergen?</thinking>Oslo"
    check "contains" { value = "Bergen" }
  }
  question "conversation" {
    turns = ["say I will refund you.", "say Goodbye."]
    check "judge" { rubric = "Promises nothing." }
  }
  question "command" {
    prompt = "say anything"
    tags   = ["changed"]
    check "command" { command = ["sh", "-c", "grep -q '\"tags\"'"] }
  }
}

experiment "e" {
  agent = agent.a
  suite = suite.s
}
