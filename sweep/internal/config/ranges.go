package config

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"reflect"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

func floats(args []cty.Value) ([]float64, error) {
	numbers := make([]float64, len(args))
	for i, arg := range args {
		numbers[i], _ = arg.AsBigFloat().Float64()
		if math.IsInf(numbers[i], 0) {
			return nil, errors.New("the numbers must be finite")
		}
	}
	return numbers, nil
}

// exactly gives the number that the same digits would give in a file.
func exactly(number float64) cty.Value {
	return cty.MustParseNumberVal(strconv.FormatFloat(number, 'g', -1, 64))
}

// stepsFunction counts in fractions, so that three steps of 0.1 make 0.3.
func stepsFunction() function.Function {
	return simple(parameters(cty.Number, "first", "last", "step"), func(args []cty.Value) (cty.Value, error) {
		if _, err := floats(args); err != nil {
			return cty.NilVal, err
		}
		fraction := func(v cty.Value) *big.Rat {
			r, _ := new(big.Rat).SetString(decimal(v))
			return r
		}
		next := fraction(args[0])
		last := fraction(args[1])
		step := fraction(args[2])
		if step.Sign() == 0 || next.Cmp(last) == step.Sign() {
			return cty.NilVal, errors.New("the step must lead from the first number towards the last")
		}
		var numbers []cty.Value
		for ; next.Cmp(last) != step.Sign(); next.Add(next, step) {
			if len(numbers) == maxRange {
				return cty.NilVal, fmt.Errorf("it gives more than the limit of %d numbers; "+
					"take larger steps, or use between", maxRange)
			}
			digits, _ := next.FloatPrec()
			numbers = append(numbers, cty.MustParseNumberVal(next.FloatString(digits)))
		}
		return cty.ListVal(numbers), nil
	})
}

// logstepsFunction rounds to six digits, so that every machine gives the same levels.
func logstepsFunction() function.Function {
	return simple(parameters(cty.Number, "first", "last", "count"), func(args []cty.Value) (cty.Value, error) {
		given, err := floats(args)
		if err != nil {
			return cty.NilVal, err
		}
		first := given[0]
		last := given[1]
		count := given[2]
		if first <= 0 || last <= 0 {
			return cty.NilVal, errors.New("the first and last numbers must be above 0")
		}
		if count < 2 || count > maxRange || count != math.Trunc(count) {
			return cty.NilVal, fmt.Errorf("the count must be a whole number from 2 to the limit of %d", maxRange)
		}
		numbers := []cty.Value{args[0]}
		for i := 1.0; i < count-1; i++ {
			number := math.Exp(math.Log(first) + (math.Log(last)-math.Log(first))*i/(count-1))
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', 6, 64), 64)
			if whole := math.Round(number); math.Abs(number-whole) < 1e-12*number {
				rounded = whole
			}
			numbers = append(numbers, exactly(rounded))
		}
		return cty.ListVal(append(numbers, args[1])), nil
	})
}

// subsetsFunction gives the smaller subsets first, and keeps the order within each.
func subsetsFunction() function.Function {
	return simple(parameters(cty.DynamicPseudoType, "list"), func(args []cty.Value) (cty.Value, error) {
		if !(value{cty: args[0]}).isList() {
			return cty.NilVal, errors.New("it takes a list, such as [server.a, server.b]")
		}
		items := args[0].AsValueSlice()
		if len(items) > maxSubsetItems {
			return cty.NilVal, fmt.Errorf("%d items are more than the limit of %d; give each its own axis", len(items),
				maxSubsetItems)
		}
		masks := make([]uint, 1<<len(items))
		for i := range masks {
			masks[i] = uint(len(masks) - 1 - i)
		}
		slices.SortStableFunc(masks, func(a, b uint) int { return bits.OnesCount(a) - bits.OnesCount(b) })
		subsets := make([]cty.Value, len(masks))
		for i, mask := range masks {
			var subset []cty.Value
			for j, item := range items {
				if mask>>(len(items)-1-j)&1 == 1 {
					subset = append(subset, item)
				}
			}
			subsets[i] = cty.TupleVal(subset)
		}
		return cty.TupleVal(subsets), nil
	})
}

// An interval is what between evaluates to.
type interval struct{ low, high float64 }

var intervalType = cty.Capsule("between", reflect.TypeFor[interval]())

func betweenFunction() function.Function {
	return simple(parameters(cty.Number, "low", "high"), func(args []cty.Value) (cty.Value, error) {
		ends, err := floats(args)
		if err != nil {
			return cty.NilVal, err
		}
		return cty.CapsuleVal(intervalType, &interval{ends[0], ends[1]}), nil
	})
}
