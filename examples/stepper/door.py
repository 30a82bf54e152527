"""A lift's door controller. It must never let the car move with the door open."""


class Door:
    def __init__(self):
        self.door, self.moving, self.called = "shut", False, False

    def step(self, event):
        if event == "open" and not self.moving:
            self.door = "open"
        elif event == "close" and self.door == "open":
            self.door = "closing"
        elif event == "call":
            self.called = True
        elif event == "arrive":
            self.moving = False
        elif event == "tick" and self.door == "closing":
            self.door = "shut"
        elif event == "blocked" and self.door == "closing":
            self.door = "open"
        if self.called and self.door != "open":  # the fault: a closing door may open again
            self.moving, self.called = True, False
        return {"door": self.door, "moving": self.moving}

    def snapshot(self):
        return self.door, self.moving, self.called

    def restore(self, state):
        self.door, self.moving, self.called = state
