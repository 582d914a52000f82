# Simulated models follow rules, get their answers from tools, and sometimes slip.
# Prices are USD per million tokens. A real model is
#
#   model "small" {
#     provider = "anthropic" # the key comes from ANTHROPIC_API_KEY
#     id       = "claude-haiku-4-5"
#   }

model "small" {
  provider = "simulated"
  id       = "small"
  price    = { input = 0.25, output = 1.25 }

  simulation {
    accuracy         = 0.62
    reasoning_tokens = 10

    effect {
      match            = "double-check"
      accuracy         = 0.2
      reasoning_tokens = 60
    }
    rule {
      match = "order (A\\d+) arrive"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      answer = "Days to delivery: {{order.days_to_delivery}}"
    }
    rule {
      match = "pay for order (A\\d+)"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      answer = "You paid {{order.total}}"
    }
    rule {
      match = "return order (A\\d+)"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      call "policy" {
        tool      = "find_policy"
        arguments = { item = "{{order.item}}" }
      }
      answer = "Days to return it: {{policy.return_days}}"
    }
  }
}

model "medium" {
  provider = "simulated"
  id       = "medium"
  price    = { input = 1, output = 5 }

  simulation {
    accuracy         = 0.87
    reasoning_tokens = 30

    effect {
      match            = "double-check"
      accuracy         = 0.11
      reasoning_tokens = 60
    }
    rule {
      match = "order (A\\d+) arrive"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      answer = "Days to delivery: {{order.days_to_delivery}}"
    }
    rule {
      match = "pay for order (A\\d+)"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      answer = "You paid {{order.total}}"
    }
    rule {
      match = "return order (A\\d+)"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      call "policy" {
        tool      = "find_policy"
        arguments = { item = "{{order.item}}" }
      }
      answer = "Days to return it: {{policy.return_days}}"
    }
  }
}

model "large" {
  provider = "simulated"
  id       = "large"
  price    = { input = 4, output = 20 }

  simulation {
    accuracy         = 0.96
    reasoning_tokens = 60

    effect {
      match            = "double-check"
      accuracy         = 0.02
      reasoning_tokens = 60
    }
    rule {
      match = "order (A\\d+) arrive"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      answer = "Days to delivery: {{order.days_to_delivery}}"
    }
    rule {
      match = "pay for order (A\\d+)"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      answer = "You paid {{order.total}}"
    }
    rule {
      match = "return order (A\\d+)"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      call "policy" {
        tool      = "find_policy"
        arguments = { item = "{{order.item}}" }
      }
      answer = "Days to return it: {{policy.return_days}}"
    }
  }
}
