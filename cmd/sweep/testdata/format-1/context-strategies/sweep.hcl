# Four bulky tool results in a row, and an answer that needs the first and the last.
# Which way of trimming the context saves money without losing the answer?

model "simulated" {
  provider = "simulated"
  price    = { input = 1, output = 5 }

  simulation {
    accuracy = 0.97

    rule {
      match = "order (A\\d+)"
      call "order" {
        tool      = "find_order"
        arguments = { id = "{{1}}" }
      }
      call "part" {
        tool      = "find_part"
        arguments = { id = "{{order.part}}" }
      }
      call "supplier" {
        tool      = "find_supplier"
        arguments = { id = "{{part.supplier}}" }
      }
      call "route" {
        tool      = "find_route"
        arguments = { id = "{{supplier.route}}" }
      }
      answer = "{{order.quantity}} units in {{route.days}} days"
    }
  }
}

locals {
  orders = csvdecode(file("orders.csv"))
}

# Each result ends in a long audit trail that no question needs.
server "purchasing" {
  data = {
    orders = { for row in local.orders : row.order => row }
    days   = { for row in local.orders : "R-S-${row.part}" => row.days }
    trail  = join(" ", [for day in range(1, 29) : "Day ${day}: record reviewed, no change."])
  }

  tool "find_order" {
    parameters = { id = "string" }
    expr       = "{part: data.orders[args.id].part, quantity: data.orders[args.id].quantity, trail: data.trail}"
  }
  tool "find_part" {
    parameters = { id = "string" }
    expr       = "{supplier: 'S-' + args.id, trail: data.trail}"
  }
  tool "find_supplier" {
    parameters = { id = "string" }
    expr       = "{route: 'R-' + args.id, trail: data.trail}"
  }
  tool "find_route" {
    parameters = { id = "string" }
    expr       = "{days: data.days[args.id], trail: data.trail}"
  }
}

agent "buyer" {
  model   = model.simulated
  servers = [server.purchasing]
}

suite "orders" {
  dataset "orders.csv" {
    id     = row.order
    prompt = "How many units are on order ${row.order}, and how many days will they take?"
    check "exact" { value = "${row.quantity} units in ${row.days} days" }
  }
}

experiment "context-strategies" {
  agent = agent.buyer
  suite = suite.orders

  matrix {
    axis "strategy" {
      level "full" {}
      level "window-1" {
        context      = "window"
        context_keep = 1
      }
      level "window-3" {
        context      = "window"
        context_keep = 3
      }
      level "compact" {
        context      = "compact"
        context_keep = 1
      }
      level "cut-results" { max_tool_result = 120 }
    }
  }

  goal { within = 0.05 }
}
