package window

import "slices"

// queue loses items at both ends and gains them at the back. At a steady length it allocates nothing.
type queue[T any] struct {
	store []T
	head  int
	// shared means that a clone may be reading the store, so no item in it may be overwritten.
	shared bool
}

func (q *queue[T]) items() []T { return q.store[q.head:] }

func (q *queue[T]) len() int { return len(q.store) - q.head }

func (q *queue[T]) front() *T { return &q.store[q.head] }

func (q *queue[T]) back() *T { return &q.store[len(q.store)-1] }

func (q *queue[T]) push(item T) {
	switch {
	case len(q.store) < cap(q.store):
	case q.shared:
		q.unshare()
	case q.head > len(q.store)/4:
		// Moving the items down only when that frees a good part of the store keeps the cost per push constant.
		q.store, q.head = slices.Delete(q.store, 0, q.head), 0
	}
	q.store = append(q.store, item)
}

func (q *queue[T]) dropFront() { q.head++ }

func (q *queue[T]) dropBack() {
	if q.shared {
		q.unshare()
	}
	q.store = q.store[:len(q.store)-1]
}

func (q *queue[T]) unshare() { *q = queue[T]{store: append(make([]T, 0, q.len()*3/2+1), q.items()...)} }

// clone copies nothing yet. The spare room stays with the original.
func (q *queue[T]) clone() queue[T] {
	q.shared = true
	return queue[T]{store: slices.Clip(q.items()), shared: true}
}
