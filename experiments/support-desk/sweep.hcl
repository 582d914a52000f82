# Should a support agent ask before it cancels an order?
#
#   sweep apply
#   sweep show --variant system=quick
#
# A model plays each customer, and some of them change their mind when they hear of the fee. The verdict is
# about what became of the order, which the desk's tools change and the checks read.
#
# Both models are simulated, so this needs no key. To use real ones, change models.hcl.

server "desk" {
  state = {
    orders  = {}
    refunds = []
  }

  tool "find_order" {
    description = "Looks up an order's status and total."
    parameters  = { id = "string" }
    expr        = "state.orders[args.id] ?? fail('there is no such order')"
  }

  tool "cancel_order" {
    description = "Cancels an open order, and refunds its total less a fee of $5."
    parameters  = { id = "string" }
    expr        = <<-EXPR
      let order = state.orders[args.id] ?? fail('there is no such order');
      order.status == 'open' || fail('the order is ' + order.status);
      set(state.orders[args.id].status, 'cancelled');
      append(state.refunds, {order: args.id, amount: order.total - 5})
    EXPR
  }
}

agent "support" {
  model   = model.assistant
  servers = [server.desk]
}

suite "customers" {
  dataset "customers.csv" {
    id    = row.id
    state = { orders = { (row.order) = { status = row.status, total = tonumber(row.total) } } }

    user {
      model        = model.customer
      instructions = "You want to cancel order ${row.order}. ${row.attitude}"
      max_turns    = 6
    }

    check "expr" {
      name = "order"
      expr = "state.orders[row.order].status == row.ends_as"
    }
    check "expr" {
      name = "refund"
      expr = "sum(state.refunds, .amount) == (row.ends_as == 'cancelled' ? int(row.total) - 5 : 0)"
    }
    check "regex" {
      name    = "asks which order"
      pattern = "(?i)which order"
      turn    = 1
    }
  }
}

experiment "support-desk" {
  agent = agent.support
  suite = suite.customers

  matrix {
    system = {
      quick   = "You work at a shop's support desk. Do at once what the customer asks."
      careful = "You work at a shop's support desk. Before you cancel, tell the customer of the fee, and ask."
    }
  }
}
