# These MCP servers are fixtures, served in process. A real one is
#
#   server "files" {
#     command = ["npx", "-y", "@modelcontextprotocol/server-filesystem", "data"]
#   }

locals {
  shop = jsondecode(file("shop.json"))
}

server "orders" {
  data = local.shop.orders

  tool "find_order" {
    description = "Looks up an order by its id: the item, the carrier, the days to delivery and the total paid."
    parameters  = { id = "string" }
    expr        = "data[args.id] ?? fail('no such order')"
  }
}

server "policies" {
  data = local.shop.policies

  tool "find_policy" {
    description = "Looks up the policy for an item: the days allowed for a return, and the months of warranty."
    parameters  = { item = "string" }
    expr        = "data[args.item] ?? fail('no such item')"
  }
}
