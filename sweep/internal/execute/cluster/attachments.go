package cluster

import "github.com/sweep/sweep/loop"

// readAttachments gives the bytes that go with a job, so that a worker needs no copy of the files.
func readAttachments(goal *loop.Goal) ([][]byte, error) {
	var contents [][]byte
	for i := range goal.Attachments {
		data, err := goal.Attachments[i].Read()
		if err != nil {
			return nil, err
		}
		contents = append(contents, data)
	}
	return contents, nil
}

// takeAttachments puts the bytes that came with a job in the place of the coordinator's files.
func (m *message) takeAttachments() {
	for i, data := range m.Attachments {
		m.Job.Instance.Goal.Attachments[i].Data = data
	}
}
