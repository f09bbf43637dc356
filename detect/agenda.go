package detect

// place is where an item stands in an agenda, counted from 1; zero means that it is not there.
type place int32

type appointment[T any] struct {
	at Micros
	// order breaks ties. It must not depend on history, or a restart would change the order of events.
	order uint64
	place *place
	item  T
}

// agenda is a heap of items by time, in which an item can be moved or removed through its place.
type agenda[T any] []appointment[T]

// next returns the earliest time, or Never.
func (a agenda[T]) next() Micros {
	if len(a) == 0 {
		return Never
	}
	return a[0].at
}

// set adds or moves an item. Never removes it.
func (a *agenda[T]) set(p *place, at Micros, order uint64, item T) {
	switch {
	case at == Never:
		a.remove(p)
	case *p == 0:
		*a = append(*a, appointment[T]{at, order, p, item})
		a.fix(len(*a) - 1)
	case (*a)[*p-1].at != at:
		(*a)[*p-1].at = at
		a.fix(int(*p - 1))
	}
}

// setNoLater is set for timers that look again when they fire, and so need not be put off with each reading.
func (a *agenda[T]) setNoLater(p *place, at Micros, order uint64, item T) {
	if *p == 0 || at == Never || at < (*a)[*p-1].at {
		a.set(p, at, order, item)
	}
}

func (a *agenda[T]) pop() T {
	first := (*a)[0]
	a.remove(first.place)
	return first.item
}

func (a *agenda[T]) remove(p *place) {
	if *p == 0 {
		return
	}
	i, last := int(*p-1), len(*a)-1
	*p = 0
	(*a)[i], (*a)[last] = (*a)[last], appointment[T]{}
	*a = (*a)[:last]
	if i < last {
		a.fix(i)
	}
}

// fix moves the item at i up or down to where it belongs.
func (a agenda[T]) fix(i int) {
	moving := a[i]
	for parent := (i - 1) / 2; i > 0 && moving.before(&a[parent]); parent = (i - 1) / 2 {
		a.put(i, a[parent])
		i = parent
	}
	for child := 2*i + 1; child < len(a); child = 2*i + 1 {
		if child+1 < len(a) && a[child+1].before(&a[child]) {
			child++
		}
		if !a[child].before(&moving) {
			break
		}
		a.put(i, a[child])
		i = child
	}
	a.put(i, moving)
}

func (a agenda[T]) put(i int, item appointment[T]) {
	a[i] = item
	*item.place = place(i + 1)
}

func (x *appointment[T]) before(y *appointment[T]) bool {
	return x.at < y.at || x.at == y.at && x.order < y.order
}
