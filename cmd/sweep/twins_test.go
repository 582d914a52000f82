package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func passesOf(p *project) string {
	var passed []string
	for _, variant := range p.apply(0).Variants {
		passed = append(passed, fmt.Sprint(variant.Name, ":", variant.Passed))
	}
	return strings.Join(passed, " ")
}

func TestACostCheckOnlyGradesVariantsThatDifferInPrice(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	expensive := strings.NewReplacer(`model "m"`, `model "n"`, "input = 2", "input = 20").Replace(model("m", "openai",
		fake))
	p := newProject(t, model("m", "openai", fake)+expensive+suite(3, "#more")+
		experiment("", "matrix { model = [model.m, model.n] }"))
	equal(t, "passes", passesOf(p), "model=m:3 model=n:3")
	p.edit("#more", `check "expr" { expr = "cost_usd < 0.001" }`)
	p.wantPlan(0, 3, "changed check")
	equal(t, "passes", passesOf(p), "model=m:3 model=n:0")
	p.wantPlan(0, 0, "")
	p.edit("input = 20", "input = 3")
	p.wantPlan(0, 3, "shares the trial")
	equal(t, "passes", passesOf(p), "model=m:3 model=n:3")
	equal(t, "requests", len(fake.Requests()), 3)
}

func TestVariantsThatDifferInAServersNameAreGradedApart(t *testing.T) {
	t.Parallel()
	const servers = "server \"shop\" {\ntool \"stock\" { expr = \"3\" }\n}\nserver \"mall\" {\ntool \"stock\" { " +
		"expr = \"3\" }\n}\n"
	for name, check := range map[string]string{
		"tool":    `check "tool" { name = "shop/stock" }`,
		"expr":    `check "expr" { expr = "calls[0].server == 'shop'" }`,
		"command": `check "command" { command = ["grep", "-q", "\"server\":\"shop\""] }`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fake := fakeapi.New(t, "openai", calling("stock", "{}"))
			p := newProject(t, model("m", "openai", fake)+servers+suite(2, check)+
				experiment("", "matrix { servers = [[server.shop], [server.mall]] }"))
			equal(t, "passes", passesOf(p), "servers=shop:2 servers=mall:0")
			p.edit("[[server.shop], [server.mall]]", "[[server.mall], [server.shop]]")
			p.wantPlan(0, 0, "")
			equal(t, "passes in another order", passesOf(p), "servers=mall:0 servers=shop:2")
			p.edit("[[server.mall], [server.shop]]", "[[server.mall]]")
			equal(t, "passed alone", p.apply(0).Variants[0].Passed, 0)
			equal(t, "requests", len(fake.Requests()), 4)
		})
	}
}

func TestRenamingAServerGradesAToolCheckAgain(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("stock", "{}"))
	p := newProject(t, model("m", "openai", fake)+shop+suite(2, `check "tool" { name = "shop/stock" }`)+
		experiment("servers = [server.shop]", ""))
	equal(t, "passed", p.apply(0).Variants[0].Passed, 2)
	p.edit(`server "shop"`, `server "mall"`)
	p.edit("server.shop", "server.mall")
	p.wantPlan(0, 2, "new name")
	equal(t, "passed", p.apply(0).Variants[0].Passed, 0)
	equal(t, "requests", len(fake.Requests()), 4)
}
