# What may move in front of a fixed camera: each name, and the texts that are matched for it.
a person: [a person walking, people walking, a pedestrian, a person standing, a person running]
a bicycle: [a person riding a bicycle, a cyclist, a bicycle]
a skateboard or scooter: [a person riding a skateboard, a person riding a kick scooter]
a motorbike: [a person riding a motorbike]
a vehicle: [a car, a van, a truck, a bus, a small utility cart]
an animal: [a dog, a cat, a bird, a deer]
something: [an empty pavement, trees and leaves, a shadow, a wall, a blur]
