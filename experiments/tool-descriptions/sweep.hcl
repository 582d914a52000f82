# A tool's description is a prompt too. Does a better one pay for its tokens?
#
# The simulated model below is declared to do better when told what the number
# means. With a real model, this is the experiment that finds out.

model "simulated" {
  provider = "simulated"
  price    = { input = 1, output = 5 }

  simulation {
    accuracy = 0.65

    effect {
      match    = "units on the shelf"
      accuracy = 0.3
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

server "stock" {
  data = { for row in csvdecode(file("stock.csv")) : row.part => row.count }

  tool "count_stock" {
    description = "Counts the units of a part in the warehouse."
    parameters  = { part = "string" }
    expr        = "data[args.part] ?? fail('no such part')"
  }
}

agent "clerk" {
  model   = model.simulated
  servers = [server.stock]
}

suite "stock" {
  dataset "stock.csv" {
    id     = row.part
    prompt = "How many units of part ${row.part} are in stock?"
    check "number" { value = row.count }
  }
}

locals {
  precise = "Returns one number: the units on the shelf for a part such as P123."
}

experiment "tool-descriptions" {
  agent       = agent.clerk
  suite       = suite.stock
  repetitions = 3

  matrix {
    tool_descriptions = {
      original = null
      terse    = { "stock/count_stock" = "Stock." }
      precise  = { "stock/count_stock" = local.precise }
      wordy = {
        "stock/count_stock" = <<-EOT
          ${local.precise}
          Use it whenever somebody asks about availability, stock levels or what can ship today.
          It does not count units that are on order, reserved for a customer, or held for repair.
          If the part is unknown it fails: do not guess a number, and ask for the part again.
        EOT
      }
    }
  }

  goal { within = 0.05 }
}
