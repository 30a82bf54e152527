byte total, done;

active [2] proctype add() {
  byte seen = total;
  total = seen + 1;
  done++
}

active proctype verify() {
  done == 2;
  assert(total == 2)
}
