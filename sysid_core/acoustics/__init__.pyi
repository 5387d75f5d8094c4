from .layouts import ARC as ARC
from .layouts import SPHERE as SPHERE
from .layouts import Grid as Grid
from .person import Person as Person
from .room import Room as Room
