package cluster

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// streamSizes are tried in turn. Some accounts demand a size, and set that much aside from their allowance.
var streamSizes = []int64{-1, 32 << 20, 8 << 20, 2 << 20, 2 * maxFrame}

// createStream makes the apply's stream, of the first kind that the account takes. Some have no memory storage.
func (c *Coordinator) createStream(ctx context.Context) (err error) {
	for _, size := range streamSizes {
		for _, storage := range []jetstream.StorageType{jetstream.MemoryStorage, jetstream.FileStorage} {
			_, err = c.js.CreateStream(ctx, jetstream.StreamConfig{
				Name: c.stream(), Subjects: []string{c.subject("link.>")},
				Retention: jetstream.WorkQueuePolicy, Storage: storage, MaxAge: idleLifetime,
				// A full stream refuses a frame, which is then sent again. It must never drop one.
				MaxBytes: size, Discard: jetstream.DiscardNew,
			})
			if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
				return err
			}
		}
	}
	return err
}
