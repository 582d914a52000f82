package result

import (
	"reflect"
	"testing"
)

func TestAllPointsAtEachMeasurementInOrder(t *testing.T) {
	var m Measurements
	fields := reflect.ValueOf(&m).Elem()
	if len(m.All()) != fields.NumField() || len(MeasurementNames()) != fields.NumField() {
		t.Fatalf("%d fields, but %d pointers and %d names", fields.NumField(), len(m.All()), len(MeasurementNames()))
	}
	for i, pointer := range m.All() {
		if field, isNumber := fields.Field(i).Addr().Interface().(*Number); !isNumber || field != pointer {
			t.Errorf("%s is not the Number that All points at", MeasurementNames()[i])
		}
	}
}
