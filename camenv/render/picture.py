def draw_room(): pass
