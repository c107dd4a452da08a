package campaign

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// Event is one entry of the ledger.
type Event interface {
	apply(s *State) error
}

// eventKinds holds the names that events are stored under.
var eventKinds = map[string]Event{
	"launched": Launched{}, "baselined": Baselined{}, "profiled": Profiled{},
	"block_started": BlockStarted{}, FormatOneRunKind: formatOneRunStarted{}, "run_sealed": RunSealed{},
	"judged": Judged{}, "merged": Merged{}, "merge_failed": MergeFailed{},
	"clean_room_opened": FinalVerificationOpened{}, "clean_room_judged": FinalVerificationJudged{}, "held": Held{},
	"claimed": Claimed{}, "proposed": Proposed{}, "reviewed": Reviewed{}, "skipped": Skipped{}, "dropped": Dropped{},
	"profile_asked": ProfileRequested{}, "certified": Certified{}, "paused": PauseRequested{},
	"verify_asked": VerificationRequested{}, "amended": Amended{}, "cancelled": Cancelled{}, "resumed": Resumed{},
	"exec_charged": ExecCharged{},
}

// GetEventKind returns the name that an event is stored under.
func GetEventKind(event Event) string {
	for kind, example := range eventKinds {
		if reflect.TypeOf(example) == reflect.TypeOf(event) {
			return kind
		}
	}
	panic(fmt.Sprintf("%T has no stored name", event))
}

// DecodeEvent reads a stored event.
func DecodeEvent(kind string, data []byte) (Event, error) {
	example, known := eventKinds[kind]
	if !known {
		return nil, fmt.Errorf("unknown event %q", kind)
	}
	target := reflect.New(reflect.TypeOf(example))
	if err := json.Unmarshal(data, target.Interface()); err != nil {
		return nil, err
	}
	event, _ := reflect.TypeAssert[Event](target.Elem())
	return upgradeEvent(event), nil
}
