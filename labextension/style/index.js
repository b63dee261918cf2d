import './index.css';
import './launch.css';
