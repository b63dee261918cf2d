/** The icon for each kind of file. */
import {
  fileIcon,
  html5Icon,
  imageIcon,
  type LabIcon,
  pdfIcon,
  spreadsheetIcon
} from '@jupyterlab/ui-components';

import type { SessionFile } from '../client/types';

const ICONS = {
  image: imageIcon,
  table: spreadsheetIcon,
  pdf: pdfIcon,
  html: html5Icon,
  text: fileIcon
};

export function iconFor(file: SessionFile | undefined): LabIcon {
  return (file?.preview && ICONS[file.preview]) ?? fileIcon;
}
