package window

import "slices"

// queue loses items at both ends and gains them at the back. At a steady length it allocates nothing.
type queue[T any] struct {
	store []T
	head  int
}

func (q *queue[T]) items() []T { return q.store[q.head:] }

func (q *queue[T]) len() int { return len(q.store) - q.head }

func (q *queue[T]) front() *T { return &q.store[q.head] }

func (q *queue[T]) back() *T { return &q.store[len(q.store)-1] }

func (q *queue[T]) push(item T) {
	// Moving the items down only when that frees a good part of the store keeps the cost per push constant.
	if len(q.store) == cap(q.store) && q.head > len(q.store)/4 {
		q.store, q.head = slices.Delete(q.store, 0, q.head), 0
	}
	q.store = append(q.store, item)
}

func (q *queue[T]) dropFront() { q.head++ }

func (q *queue[T]) dropBack() { q.store = q.store[:len(q.store)-1] }

func (q *queue[T]) clone() queue[T] { return queue[T]{store: slices.Clone(q.items())} }
