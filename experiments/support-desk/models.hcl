# A simulated model follows the first rule that matches the last message and, if it has one, its system prompt.

model "assistant" {
  provider = "simulated"
  id       = "assistant"
  price    = { input = 1, output = 5 }

  simulation {
    fallback = "I am sorry, but I cannot cancel that order."

    rule {
      match  = "It is order (\\d+)"
      system = "fee, and ask"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      answer = "That order is {{order.status}}. There is a fee of $5 to cancel. Shall I go ahead?"
    }
    rule {
      match = "order (\\d+)"
      call "refund" {
        tool      = "cancel_order"
        arguments = { id = "{{1}}" }
      }
      answer = "It is cancelled, and you will get {{refund.amount}} dollars back."
    }
    rule {
      match  = "cancel"
      answer = "Which order is it?"
    }
    rule {
      match  = "keep it"
      answer = "I have left it as it is."
    }
  }
}

# The customer's system prompt holds its instructions. Where no rule matches, it ends the conversation.
model "customer" {
  provider = "simulated"
  id       = "customer"
  price    = { input = 0.5, output = 2 }

  simulation {
    rule {
      match  = "How can I help"
      answer = "Hello, I would like to cancel something that I bought."
    }
    rule {
      match  = "Which order"
      system = "order (\\d+)"
      answer = "It is order {{1}}."
    }
    rule {
      match  = "fee"
      system = "rather keep it"
      answer = "A fee? Then I will keep it. ###STOP###"
    }
    rule {
      match  = "fee"
      system = "order (\\d+)"
      answer = "Yes, cancel order {{1}}. ###STOP###"
    }
  }
}
