package cluster

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// keys are what a token gives. The token itself is never sent, and on a shared
// cluster nobody without it can read a message or forge one.
type keys struct {
	space    string // in every subject, so that only holders of one token meet
	password string // of the embedded server
	cipher   cipher.AEAD
}

// deriveKeys must never change, or different versions could not even turn each other away.
func deriveKeys(token string) *keys {
	// None of these fails at these lengths.
	material, _ := hkdf.Key(sha256.New, []byte(token), nil, "sweep cluster", 72)
	block, _ := aes.NewCipher(material[:32])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &keys{cipher: aead, password: hex.EncodeToString(material[32:64]), space: hex.EncodeToString(material[64:])}
}

// seal binds data to the place that it is meant for, so that it cannot be replayed in another.
func (k *keys) seal(place string, data []byte) []byte {
	return k.cipher.Seal(nil, nil, data, []byte(place))
}

func (k *keys) open(place string, sealed []byte) ([]byte, bool) {
	data, err := k.cipher.Open(nil, nil, sealed, []byte(place))
	return data, err == nil
}

func (k *keys) helloSubject() string { return "sweep." + k.space + ".hello" }

// names are those of one apply on the cluster.
type names struct{ space, apply string }

func (n names) subject(rest string) string { return "sweep." + n.space + "." + n.apply + "." + rest }
func (n names) stream() string             { return "sweep-" + n.space + "-" + n.apply }
func (n names) up() string                 { return n.subject("link.up") }
func (n names) down(session string) string { return n.subject("link.down." + session) }

// presence is a subject that one end listens on only to show that it is connected.
func (n names) presence(end string) string { return n.subject("here." + end) }

const coordinatorEnd = "coordinator"

// An offer answers a hello. Its form is fixed, as that of the keys is.
type offer struct {
	Format  int    `json:"format"`
	Apply   string `json:"apply"`
	Workers int    `json:"workers"`
	Done    bool   `json:"done,omitempty"`
}

// A hello asks for work. Its form is fixed too.
type hello struct {
	Format  int    `json:"format"`
	Session string `json:"session"`
	Name    string `json:"name"`
}

func sealJSON[T hello | offer](k *keys, place string, value T) []byte {
	data, _ := json.Marshal(value) // plain fields
	return k.seal(place, data)
}

func openJSON[T hello | offer](k *keys, place string, sealed []byte) (value T, ok bool) {
	data, ok := k.open(place, sealed)
	ok = ok && json.Unmarshal(data, &value) == nil
	return value, ok
}
