"""Line charts drawn as text: their data, their axes and their rendering."""
